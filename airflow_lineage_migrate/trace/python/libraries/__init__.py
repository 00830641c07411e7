"""What calls into well-known libraries read, write and define."""
