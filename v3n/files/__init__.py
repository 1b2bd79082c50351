"""Files in and out: tables, NetCDF, downloads. Nothing here knows of emulators."""
