id: synthetic
description: Random pixels in the shapes of the model's reference data; throughput only
reader: null
