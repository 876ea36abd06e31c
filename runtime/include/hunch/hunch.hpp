// All of the runtime's C++ API.
//
// Programs that compile against it go on doing so. Later versions may add functions, enumerators,
// and fields at the end of a struct, so name the fields that you set. Private members, and the
// types that only they mention, are no part of the API.
#pragma once

#include "hunch/batcher.h"
#include "hunch/context.h"
#include "hunch/custom_layer.h"
#include "hunch/device.h"
#include "hunch/eager.h"
#include "hunch/edit.h"
#include "hunch/functional.h"
#include "hunch/hot_reload.h"
#include "hunch/layer_types.h"
#include "hunch/model.h"
#include "hunch/opencl.h"
#include "hunch/opengl.h"
#include "hunch/pending.h"
#include "hunch/resource_limits.h"
#include "hunch/scheduler.h"
#include "hunch/texture.h"
#include "hunch/typed_tensor.h"
#include "hunch/worker.h"
