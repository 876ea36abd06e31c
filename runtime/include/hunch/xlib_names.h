// Keeps `hunch::Status` usable after <X11/Xlib.h>, which defines `Status` as a macro for int. The
// macro becomes a typedef, which serves Xlib's users as well.
//
// Every header that mentions `Status` includes this one. It has no guard, since Xlib.h may come
// between two of them. Where Xlib.h comes last, write `hunch::Result<void>`, or include this again.

#if defined(Status) && (defined(_X11_XLIB_H_) || defined(_ICELIB_H_))
#undef Status
using Status = int;
#endif
