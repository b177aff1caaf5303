"""The worker of `suite measure`: it runs the user's command, and logs what `suite.hooks` reports."""
