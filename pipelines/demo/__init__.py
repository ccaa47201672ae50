"""The whole product on the emulator, in a lake of its own."""
