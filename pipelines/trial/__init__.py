"""`coldstart try`: from a row of advice to a campaign that tests it."""
