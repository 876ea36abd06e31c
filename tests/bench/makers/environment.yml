# What make_large.py and make_zoo.py need. PyPI's PyTorch would bring gigabytes of GPU libraries with it.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pytorch-cpu=2.13
  - torchvision
  - timm=1.0
  - transformers=5
  - onnx=1.22
  - onnxruntime=1.*=*cpu
