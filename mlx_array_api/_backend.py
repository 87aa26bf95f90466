"""Load MLX, and say what to install when it has no back end."""

import os
import sys

# MLX reads this once. Left alone, CUDA multiplies float32 matrices in TF32, which keeps 10 bits.
os.environ.setdefault("MLX_ENABLE_TF32", "0")

import mlx.core as mx

HAS_METAL: bool = mx.metal.is_available()
HAS_CUDA: bool = mx.cuda.is_available() and mx.device_count(mx.gpu) > 0
HAS_GPU: bool = HAS_METAL or HAS_CUDA
IS_LINUX: bool = sys.platform == "linux"
