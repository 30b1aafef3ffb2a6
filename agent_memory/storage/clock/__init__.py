"""The service's time, which stays consistent when the machine's clock is wrong.

The wall clock says what time it is, and so what has expired and is hidden. Only time that was seen to pass deletes
anything. When the clock is set, the service opens its store again, and each database moves its timestamps to match.
"""
