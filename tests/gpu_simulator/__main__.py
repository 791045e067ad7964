"""Prints the folder to put in LD_LIBRARY_PATH: `PYTHONPATH=tests python -m gpu_simulator`."""

from gpu_simulator.build import built_simulator
from support.gpu import toolkit_folder

print(built_simulator(toolkit_folder()))
