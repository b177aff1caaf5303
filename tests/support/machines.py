"""A machine with another vendor's devices: its sysfs, and monitors that print what they are told to."""

import os
from pathlib import Path

from suite.hardware import cards, cpu
from suite.hardware.vendors import all_vendors, mps

# The words that each program's manual allows, as far as we use them. A fake answers no others.
# CodeCarbon asks for --help when it is first imported.
WORDS = {
    "nvidia-smi": "--help -q -x",
    "amd-smi": "static metric -p -u --json",
    "rocm-smi": "--help --showproductname --showbus --showuniqueid --showmaxpower --showdriverversion "
    "--showmeminfo vram --showpower --showuse --json",
    "hl-smi": "-Q index,module_id -f csv,noheader",
    "ioreg": "-rc AGXAccelerator -d 1",
    "sudo": "-n /usr/bin/powermetrics --samplers cpu_power,gpu_power -f plist -n 1 -i 450",
    # These take job names and formats too. The system tier tests their words on a real Slurm.
    **dict.fromkeys(("sinfo", "squeue", "sbatch", "srun", "scancel"), "*"),
}


class Machine:
    def __init__(self, monkeypatch, folder):
        self._monkeypatch, self.root = monkeypatch, Path(folder, "machine")
        (self.root / "bin").mkdir(parents=True)
        monkeypatch.setattr(cards, "ROOT", self.root)
        monkeypatch.setenv("PATH", f"{self.root / 'bin'}{os.pathsep}{os.environ['PATH']}")
        for name in (mask for vendor in all_vendors() for mask in vendor.masks):
            monkeypatch.delenv(name, raising=False)

    def write(self, name, text=""):
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def program(self, name, answers):
        """`answers` are outputs by a shell pattern for the arguments; the first match wins."""
        cases = [
            f"{pattern}) cat '{self.write(f'{name}.{number}', output)}' ;;"
            for number, (pattern, output) in enumerate(answers.items())
        ]
        known = "|".join(WORDS[name].split())
        script = (
            '#!/bin/sh\necho "$*" >> "$0.calls"\n'
            f'for word; do case "$word" in {known}) ;; *) echo "$word" >> "$0.wrong"; exit 2 ;; esac; done\n'
            f'case "$*" in {" ".join(cases)} *) exit 1 ;; esac\n'
        )
        self.write(f"bin/{name}", script).chmod(0o755)

    def calls(self, name):
        return (self.root / f"bin/{name}.calls").read_text().splitlines()

    def wrong_words(self):
        """Those that a program was given and does not know."""
        return [word for file in self.root.glob("bin/*.wrong") for word in file.read_text().split()]

    def processor(self, name, sockets, cores, flags=""):
        """With two threads on each core, and a NUMA node for each socket."""
        self.write("proc/cpuinfo", f"model name : {name}\nflags : {flags}\n")
        total = sockets * cores
        for number in range(2 * total):
            core, folder = number % total, f"sys/devices/system/cpu/cpu{number}/topology"
            self.write(f"{folder}/physical_package_id", str(core // cores))
            self.write(f"{folder}/thread_siblings_list", f"{core},{core + total}")
            self.write(f"sys/devices/system/node/node{core // cores}/cpu{number}")

    def pci(self, bus, **files):
        for name, text in files.items():
            self.write(f"sys/bus/pci/devices/{bus}/{name.rstrip('_')}", f"{text}\n")

    def tpus(self, count, device="0x0063", subsystem="0x0000"):
        self.pci("0000:00:00.0", vendor="0x1ae0", device="0x0042")  # Google's network card
        for number in range(count):
            self.pci(
                f"0000:00:0{number + 1}.0",
                vendor="0x1ae0",
                device=device,
                subsystem_device=subsystem,
            )

    def mac(self, chip, gpu_cores, power=None):
        self._monkeypatch.setattr(mps, "is_here", lambda: True)
        self._monkeypatch.setattr(cpu, "name", lambda *_: chip)
        self._monkeypatch.setattr("os.geteuid", lambda: 501)
        self.program("ioreg", {"*": f'  "gpu-core-count" = {gpu_cores}\n'})
        self.program("sudo", {"-n*": power} if power else {})
