"""Trains the classifier of classifier.py on several processes.

torchrun --nproc-per-node 2 classifier_ddp.py PHOTOS CHECKPOINTS

The loader takes its rank from the environment, so there is no sampler to set up. A checkpoint may
be taken up by another number of processes.
"""

import torch.distributed
from classifier import parse_options, train
from torch.nn.parallel import DistributedDataParallel

if __name__ == "__main__":
    torch.distributed.init_process_group("gloo")
    train(parse_options(), wrap=DistributedDataParallel)
    torch.distributed.destroy_process_group()
