id: lightning
description: PyTorch Lightning
trainer: suite.trainers.lightning.trainer:LightningTrainer
python: ${oc.env:SUITE_LIGHTNING_PYTHON,null}
