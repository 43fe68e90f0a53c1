# Dates, and timestamps that have no offset, are read in this zone.
timezone: Europe/Amsterdam

# How long the id of a finished message is remembered, so that a second copy changes nothing.
retention: 14d
