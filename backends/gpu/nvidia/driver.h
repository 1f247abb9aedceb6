/* The CUDA driver is opened at run time, so that the plugin loads, and can say what is wrong, on a
 * machine without one. */
#ifndef WEFT_NVIDIA_DRIVER_H
#define WEFT_NVIDIA_DRIVER_H

#include <cuda.h>
#include <dlfcn.h>

/* NULL if the driver lacks the symbol, or is missing. */
inline void *cuda_driver_symbol(const char *name)
{
    static void *const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    return driver ? dlsym(driver, name) : nullptr;
}

#define CUDA_DRIVER_TEXT(name) #name

/* The driver's function of that name, in the version that cuda.h maps the name to. */
#define CUDA_DRIVER(name)                                                                          \
    reinterpret_cast<decltype(&(name))>(cuda_driver_symbol(CUDA_DRIVER_TEXT(name)))

#endif
