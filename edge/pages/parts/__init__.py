"""One-file HTML reports with SVG charts: no scripts, no network, no plotting library."""
