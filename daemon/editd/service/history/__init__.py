"""What goes on record, and when. The store itself is in `editd.system.history`."""
