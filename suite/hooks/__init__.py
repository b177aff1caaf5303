"""What `suite measure` loads into the user's own processes, to see their training steps.

It runs in the user's environment under another name, on Python 3.8 or later. So it imports only the
standard library and its own files, and is handed each framework once the script has imported it.
"""

# The name of this package inside a measured process.
LOADED_AS = "_suite_hooks"
# The folder through which those processes and the worker talk, and the length of a timing window.
FOLDER_VARIABLE, WINDOW_VARIABLE = "SUITE_MEASURE_FOLDER", "SUITE_MEASURE_WINDOW_S"
REPORTS_FILE = "reports.jsonl"  # every process appends to it
STOP_FILE = "stop"  # the worker writes the step at which the script must end
