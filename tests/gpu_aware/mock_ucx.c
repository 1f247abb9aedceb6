/* Only its name and its folder matter. */
const int mock_ucx = 1;
