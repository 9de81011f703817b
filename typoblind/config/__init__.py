"""From a sweep file to typed settings, and the words that all packages share."""
