"""How the real SYCL plugin is chosen, passed over and explained."""

import os
import re
import unittest

import weft_command as weft

CPU_ONLY = {"ONEAPI_DEVICE_SELECTOR": "opencl:cpu", "CUDA_VISIBLE_DEVICES": ""}
JOB = ("overlap", "--bytes", "4K", "--repeats", "1")


class Loading(unittest.TestCase):
    def test_auto_passes_over_the_cpu_device(self):
        if weft.run(*JOB, expect=None, environment=CPU_ONLY).returncode:
            self.skipTest("SYCL has no CPU device here")
        output = weft.execute([weft.PROGRAM, *JOB, "--backend", "auto"], 0, CPU_ONLY).stdout
        self.assertRegex(output, "Using the CPU.*sycl: no GPU, only")

    def test_no_device_is_an_error_and_not_an_exception(self):
        for selector in ("!*:*", "nonsense"):
            process = weft.run(*JOB, expect=3, environment={"ONEAPI_DEVICE_SELECTOR": selector})
            self.assertIn("the sycl back end is not available: looking for", process.stderr)

    def test_the_cure_for_an_old_libstdcxx_is_named_and_works(self):
        old = os.environ["WEFT_TEST_OLD_LIBSTDCXX"]
        process = weft.run(*JOB, expect=None, environment={"LD_PRELOAD": old})
        if process.returncode == 0:
            self.skipTest("the system's libstdc++ is new enough")
        (cure,) = re.findall(r"set LD_PRELOAD=(\S+)", process.stderr)
        weft.run(*JOB, environment={"LD_PRELOAD": cure})


if __name__ == "__main__":
    weft.main()
