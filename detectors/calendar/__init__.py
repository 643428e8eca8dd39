"""What holidays, month ends and closed hours do to a series. Detection and forecasts both learn it here."""
