# docker build -f docker/cuda.Dockerfile -t suite:cuda .
# Each framework brings its own CUDA libraries, and the container runtime brings the driver.
ARG BASE=python:3.11.14-slim-bookworm
FROM ${BASE}

# torch.compile needs a C++ compiler. Debian and Ubuntu keep only a package's newest release.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ \
    && rm -rf /var/lib/apt/lists/*

# For a V100, or a driver before 580: TORCH_INDEX=https://download.pytorch.org/whl/cu126
ARG TORCH_INDEX=
# For a V100: CUDNN=9.10.2.21
ARG CUDNN=
ARG EXTRAS=postgres,ray,slide,slurm,text,vision
COPY . /src
RUN /src/docker/install cuda

# Without the video capability, nvJPEG leaves the card's JPEG decoder unused and says nothing.
ENV PATH=/opt/suite/bin:$PATH SUITE_CACHE=/work/cache SUITE_PENDING=/work/pending \
    NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility,video
WORKDIR /work
ENTRYPOINT ["suite"]
