"""The script of `./dev gpu-check`. It runs on another machine, so it may use only the standard library."""
