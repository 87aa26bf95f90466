"""The one lock, which guards evaluation, writes to arrays, and every back end's state."""

import threading

lock = threading.RLock()
