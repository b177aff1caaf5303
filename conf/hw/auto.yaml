id: auto
description: The first visible GPU, or the CPU on a machine that has none
