"""Stand-ins for the data code of openpi, OpenVLA-OFT, GR00T, Octo and Diffusion Policy, with a module for each.

Each takes its trainer's own configuration and gives what that trainer's loop expects, from a dataset of any format.
Importing one imports no trainer and no framework.
"""
