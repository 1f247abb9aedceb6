/* Lets the NVIDIA headers of HIP 5 and 6 compile with CUDA 13, which has dropped or changed calls
 * that they wrap. cmake/Hip.cmake includes this first, where they don't compile without it. Those
 * calls then fail as not supported, and the device properties named at the end mean nothing. weft
 * uses none of them. */
#ifndef WEFT_HIP_NEW_CUDA_H
#define WEFT_HIP_NEW_CUDA_H

#pragma GCC system_header

#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>

template <class T, int D, enum cudaTextureReadMode M> struct texture;
#define cudaBindTexture(...) cudaErrorNotSupported
#define cudaBindTexture2D(...) cudaErrorNotSupported
#define cudaBindTextureToArray(...) cudaErrorNotSupported
#define cudaUnbindTexture(...) cudaErrorNotSupported
#define cudaGetTextureAlignmentOffset(...) cudaErrorNotSupported
#define cudaLaunchCooperativeKernelMultiDevice(...) cudaErrorNotSupported
#define cudaMemAdvise(...) cudaErrorNotSupported
#define cudaMemPrefetchAsync(...) cudaErrorNotSupported
#define cudaGraphAddDependencies(...) cudaErrorNotSupported
#define cudaGraphRemoveDependencies(...) cudaErrorNotSupported
#define cudaGraphGetEdges(...) cudaErrorNotSupported
#define cudaGraphNodeGetDependencies(...) cudaErrorNotSupported
#define cudaGraphNodeGetDependentNodes(...) cudaErrorNotSupported
#define cudaStreamGetCaptureInfo_v2(...) cudaErrorNotSupported
#define cudaStreamUpdateCaptureDependencies(...) cudaErrorNotSupported
#undef cuCtxCreate
#define cuCtxCreate(...) CUDA_ERROR_NOT_SUPPORTED
#define cudaDevAttrCooperativeMultiDeviceLaunch cudaDevAttrCooperativeLaunch

/* Members that cudaDeviceProp has lost become ones that HIP's struct lacks. */
#define clockRate deviceNumaConfig
#define memoryClockRate deviceNumaId
#define computeMode mpsEnabled
#define kernelExecTimeoutEnabled hostNumaId
#define cooperativeMultiDeviceLaunch clusterLaunch

#include <hip/hip_runtime.h>

#endif
