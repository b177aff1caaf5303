# How scripts/setup and docker/install make their environments. Both source it in the checkout's root.
# A worker's own environment is FOLDER-keras or FOLDER-lightning, where suite finds it by itself.
pins=(--constraint docker/constraints.txt)

# into FOLDER ARGUMENTS...: pip install, in an environment that is made if need be
into() {
  [ -x "$1/bin/pip" ] || "${PYTHON:-python3}" -m venv "$1"
  "$1/bin/pip" install --quiet "${@:2}"
}

# pinned NAME...: their pins, where the other packages must follow a vendor's framework
pinned() {
  for name in "$@"; do grep "^$name==" docker/constraints.txt; done
}

# worker FOLDER FRAMEWORK ARGUMENTS...: what every task needs, beside the framework's own build
worker() {
  # shellcheck disable=SC2046  # one word per package
  into "$1-$2" $(pinned $(grep -hv '^#' docker/worker-tasks.txt "docker/worker-$2.txt")) "${@:3}"
  # KerasHub's tensorflow-text, which we never use, would put the stock TensorFlow over a vendor's.
  [ "$2" != keras ] || into "$1-keras" --no-deps "$(pinned keras-hub)"
}

# workers FOLDER cuda|rocm|tpu|gaudi: the environments that such a machine needs beside FOLDER
workers() {
  case $2 in
    cuda)
      worker "$1" keras "${pins[@]}" 'tensorflow[and-cuda]' ${CUDNN:+"nvidia-cudnn-cu12==$CUDNN"}
      scripts/link-cuda "$1-keras"
      ;;
    rocm) worker "$1" keras "${TENSORFLOW:?name the ROCm build of TensorFlow}" ;;
    tpu)
      # torch_xla runs only with the PyTorch of its own version, and brings another libtpu than TensorFlow.
      worker "$1" lightning torch==2.9.0 torchvision==0.24.0 'torch_xla[tpu]==2.9.0'
      # tensorflow-tpu names this libtpu, but would accept any later one.
      worker "$1" keras tensorflow-tpu==2.20.0 libtpu==0.0.14 \
        --find-links https://storage.googleapis.com/libtpu-tf-releases/index.html
      ;;
    gaudi)
      "${PYTHON:-python3}" -m venv --system-site-packages "$1-lightning"  # for Intel's PyTorch
      worker "$1" lightning
      ;;
  esac
}
