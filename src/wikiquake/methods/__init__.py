"""The detection methods. Pure: no network, disk or clock."""
