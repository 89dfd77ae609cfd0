"""The study file, the trials that it describes, and the people who take part."""
