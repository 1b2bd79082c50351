"""What an emulator is for. Each analysis takes any emulator."""
