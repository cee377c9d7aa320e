#include <promptpress.h>
