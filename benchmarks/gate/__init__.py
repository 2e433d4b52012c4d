"""How often the gate blocks unchanged and slower code, compared with two other rules."""
