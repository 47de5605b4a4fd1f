/* Names methods as C# writes them. All instances of a generic method have one name. */
#pragma once

#include "base/buffer.h"
#include "runtime/dotnet/metadata.h"

/* A name stops growing beyond this size, and types nest this deep at most. */
enum { DOTNET_NAME_LIMIT = 4096, DOTNET_NESTING_LIMIT = 32 };

/* The row of the type that defines a method; 0 if there is no such method. */
uint32_t dotnet_type_of_method(const struct metadata *metadata, uint32_t method);

/* Such as Ns.List<T>.Add, Ns.Class.Main.{lambda#0} and Ns.Class.Read.{async}. */
void dotnet_append_name(const struct metadata *metadata, uint32_t method, struct buffer *out);

/* With the compiler's own names, which tell overloads apart, and the types of the parameters. */
void dotnet_append_full_name(const struct metadata *metadata, uint32_t method, struct buffer *out);

/* The same for a name that the compiler made up, such as <Main>b__0_1. */
void dotnet_append_readable(struct bytes name, bool is_async, struct buffer *out);

/* Moves past one type of a signature, which may be one of precompiled code. */
void dotnet_skip_type(struct cursor *signature);
