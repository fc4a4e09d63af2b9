"""From files to arrays: reading, finding, aligning and lighting faces."""
