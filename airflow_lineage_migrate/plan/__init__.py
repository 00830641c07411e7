"""The frozen plan, and the pure logic from histories to it."""
