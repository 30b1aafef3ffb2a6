"""What Atlas says and stops at each hook. `pipeline.py` lists the steps in order."""
