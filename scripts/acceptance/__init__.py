"""The parts of scripts/gpu-check, which drives suite through its commands and imports none of it.

Until the wheels are unpacked, only the standard library and `packaging` may be imported.
"""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
