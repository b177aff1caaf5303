"""Where the package's own files are."""

from pathlib import Path

PACKAGE_DIR = Path(__file__).resolve().parents[1]
CHECKOUT_DIR = PACKAGE_DIR.parent if (PACKAGE_DIR.parent / "pyproject.toml").is_file() else None
# A wheel carries conf/ inside the package; a checkout keeps it at the top.
CONF_DIR = (CHECKOUT_DIR or PACKAGE_DIR) / "conf"
WEIGHTS_FOLDER = "weights"  # among the artifacts of a trial with save=true
