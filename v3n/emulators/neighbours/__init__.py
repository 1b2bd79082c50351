"""V3N, the various-neighbor neural network emulator of Alamari (2022)."""
