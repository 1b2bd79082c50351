"""TensorFlow, imported without its start-up messages. Import this only to run a network."""

import importlib
import os
import sys
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

_is_first_import = "tensorflow" not in sys.modules
tf: Any = importlib.import_module("tensorflow")
if _is_first_import:
    tf.get_logger().setLevel("ERROR")
