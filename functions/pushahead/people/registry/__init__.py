"""Every change to users and devices that a caller asks for."""
