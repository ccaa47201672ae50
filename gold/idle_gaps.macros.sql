create macro idle_gap_bucket(gap_s) as case
    when gap_s < 60 then {'name': 'under 1 min', 'from_s': 0, 'to_s': 60}
    when gap_s < 300 then {'name': '1 to 5 min', 'from_s': 60, 'to_s': 300}
    when gap_s < 900 then {'name': '5 to 15 min', 'from_s': 300, 'to_s': 900}
    when gap_s < 3600 then {'name': '15 to 60 min', 'from_s': 900, 'to_s': 3600}
    when gap_s < 21600 then {'name': '1 to 6 h', 'from_s': 3600, 'to_s': 21600}
    when gap_s >= 21600 then {'name': '6 h or more', 'from_s': 21600, 'to_s': null}
    else {'name': 'unknown', 'from_s': null, 'to_s': null}
end;
