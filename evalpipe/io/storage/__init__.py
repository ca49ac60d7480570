"""Where bytes come from: disks, object stores and archives."""
