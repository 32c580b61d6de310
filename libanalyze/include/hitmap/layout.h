/* Layout tables for hitmap: tell the profiler what your types look like and where they live, without DWARF.
 *
 *     HITMAP_LAYOUT(Slot, xid, xmin, HITMAP_NESTED(lock, Lock));
 *     HITMAP_GLOBAL(slots, Slot);
 *
 * A report then says slots[17].xmin. Tables are data that the compiler works out; only the region statements
 * run code. This file includes nothing and needs no library, so it can be copied into a project. It takes gcc
 * or clang, and C99 or C++11 and later. -DHITMAP_DISABLE turns every macro into nothing.
 *
 * Names that end in an underscore are private. The manual is docs/layout-tables.md.
 *
 * SPDX-License-Identifier: MIT */
#ifndef HITMAP_LAYOUT_H
#define HITMAP_LAYOUT_H

/* Arguments are types and member designators, which parentheses would break. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */

#define HITMAP_JOIN_(a, b) HITMAP_JOIN_NOW_(a, b)
#define HITMAP_JOIN_NOW_(a, b) a##b
/* Takes the user's semicolon, which -Wpedantic refuses on its own. */
#define HITMAP_SEMICOLON_ struct HITMAP_JOIN_(hitmap_semicolon_, __COUNTER__)

#ifdef HITMAP_DISABLE

#define HITMAP_LAYOUT(...) HITMAP_SEMICOLON_
#define HITMAP_GLOBAL(object, Type) HITMAP_SEMICOLON_
#define HITMAP_POINTER(path, Type, count) HITMAP_SEMICOLON_
#define HITMAP_NAME(binding, index, name) HITMAP_SEMICOLON_
#define HITMAP_NAME_RANGE(binding, first, count, name) HITMAP_SEMICOLON_
#define HITMAP_REGION(name, Type, pointer, count)                                                            \
    HITMAP_UNUSED_(((void)(name), (void)(pointer), (void)(count)))
#define HITMAP_REGION_BYTES(name, Type, pointer, bytes) HITMAP_REGION(name, Type, pointer, bytes)
#define HITMAP_REGION_END(pointer) HITMAP_UNUSED_(pointer)
#define HITMAP_UNUSED_(value) (0 ? (void)(value) : (void)0)

#else

/* HITMAP_LAYOUT(Type, field...): a type and up to 256 of its fields. A bare field is so many bytes. */
#define HITMAP_LAYOUT(...) HITMAP_QUIET_ HITMAP_TABLE_(__VA_ARGS__, HITMAP_PADDING_) HITMAP_LOUD_

/* Fields that are more than bytes, for use inside HITMAP_LAYOUT. */
#define HITMAP_NESTED(field, Type) (typed_, field, Type)
#define HITMAP_ARRAY(field, Type) (typed_, field, Type)
#define HITMAP_FLEX(field, Type) (flex_, field, Type)
#define HITMAP_BITS(field) (bits_, field, ~)

/* A static object, or an array of up to four dimensions, of that type. */
#define HITMAP_GLOBAL(object, Type) HITMAP_QUIET_ HITMAP_GLOBAL_(__COUNTER__, object, Type) HITMAP_LOUD_

/* `count` elements behind a global pointer, or behind a path from a bound root through tabled fields. The
 * count is a constant, such a path, or an integer that has its own HITMAP_GLOBAL. */
#define HITMAP_POINTER(path, Type, count)                                                                    \
    HITMAP_QUIET_ HITMAP_POINTER_(__COUNTER__, path, Type, count) HITMAP_LOUD_

/* A name for one element of a binding, or for a run of them. A region is given by its name in quotes. */
#define HITMAP_NAME(binding, index, name) HITMAP_NAME_RANGE(binding, index, 1, name)
#define HITMAP_NAME_RANGE(binding, first, count, name)                                                       \
    HITMAP_QUIET_ HITMAP_NAME_(__COUNTER__, binding, first, count, name) HITMAP_LOUD_

/* Statements: this memory now holds `count` elements; or one Type whose flexible array runs to `bytes` from
 * its start; or no longer holds them. Each makes a few system calls, so keep them off hot paths. */
#define HITMAP_REGION(name, Type, pointer, count)                                                            \
    hitmap_region_begin_(name, HITMAP_TEXT_(Type), HITMAP_INTEGER_OF_(pointer), sizeof(Type),                \
                         HITMAP_NUMBER_(count))
#define HITMAP_REGION_BYTES(name, Type, pointer, bytes)                                                      \
    hitmap_region_begin_(name, HITMAP_TEXT_(Type), HITMAP_INTEGER_OF_(pointer),                              \
                         HITMAP_NUMBER_(bytes) + 0 * sizeof(Type), 1)
#define HITMAP_REGION_END(pointer) hitmap_region_end_(HITMAP_INTEGER_OF_(pointer))

/* ---- What differs between compilers and languages ---- */

/* clang-format off */
#define HITMAP_TEXT_(tokens) #tokens
#define HITMAP_NUMBER_(value) HITMAP_CAST_(unsigned long long, value)
#define HITMAP_IGNORE_(warning) _Pragma(HITMAP_TEXT_(GCC diagnostic ignored warning))

#if defined(__clang__)
#define HITMAP_IGNORE_MORE_                                                                                  \
    HITMAP_IGNORE_("-Wunknown-warning-option") HITMAP_IGNORE_("-Winvalid-offsetof")                          \
    HITMAP_IGNORE_("-Wc99-designator") HITMAP_IGNORE_("-Wassign-enum")                                       \
    HITMAP_IGNORE_("-Wmissing-designated-field-initializers")
#elif defined(__cplusplus)
#define HITMAP_IGNORE_MORE_                                                                                  \
    HITMAP_IGNORE_("-Wpragmas") HITMAP_IGNORE_("-Winvalid-offsetof") HITMAP_IGNORE_("-Wuseless-cast")        \
    HITMAP_IGNORE_("-Wc++20-extensions")
#else
#define HITMAP_IGNORE_MORE_ HITMAP_IGNORE_("-Wc++-compat")
#endif

#define HITMAP_QUIET_                                                                                        \
    _Pragma("GCC diagnostic push") HITMAP_IGNORE_MORE_ HITMAP_IGNORE_("-Wpedantic")                          \
    HITMAP_IGNORE_("-Wconversion") HITMAP_IGNORE_("-Wsign-conversion") HITMAP_IGNORE_("-Woverflow")          \
    HITMAP_IGNORE_("-Wmissing-field-initializers") HITMAP_IGNORE_("-Wpadded")                                \
    HITMAP_IGNORE_("-Wpointer-arith") HITMAP_IGNORE_("-Wcast-qual")
#define HITMAP_LOUD_ _Pragma("GCC diagnostic pop") HITMAP_SEMICOLON_

/* `used` keeps a record from the compiler and `retain` from the linker. A section that is named like a C
 * identifier gets no red zones from AddressSanitizer. */
#if __has_attribute(__retain__)
#define HITMAP_KEEP_IN_(name) __attribute__((__used__, __retain__, __aligned__(8), __section__(name)))
#else
#define HITMAP_KEEP_IN_(name) __attribute__((__used__, __aligned__(8), __section__(name)))
#endif

#ifdef __cplusplus

extern "C++" {
namespace hitmap_detail_ {
template <class T> struct plain { typedef T type; };
template <class T> struct plain<const T> { typedef T type; };
template <class T> struct plain<volatile T> { typedef T type; };
template <class T> struct plain<const volatile T> { typedef T type; };

template <class A, class B> struct equal { static const bool value = false; };
template <class A> struct equal<A, A> { static const bool value = true; };
template <class A, class B> struct same : equal<typename plain<A>::type, typename plain<B>::type> {};

template <class T> struct array { typedef T element; static const bool value = false; };
template <class T> struct array<T[]> { typedef T element; static const bool value = true; };
template <class T, __SIZE_TYPE__ N> struct array<T[N]> { typedef T element; static const bool value = true; };

template <class T> struct size { static const __SIZE_TYPE__ value = sizeof(T); };
template <class T> struct size<T[]> { static const __SIZE_TYPE__ value = 0; };
template <> struct size<void> { static const __SIZE_TYPE__ value = 1; };

template <bool First, class A, class B> struct choose { typedef A type; };
template <class A, class B> struct choose<false, A, B> { typedef B type; };

template <class T> T &value_of();
template <class T> typename plain<T>::type *plain_pointer(T *);
template <class T> struct target;
template <class T> struct target<T *> { typedef T type; };

template <class T, bool = __is_enum(T)> struct ones {
    static constexpr T value() { return static_cast<T>(~0ULL); }
};
#ifdef __has_builtin
#if __has_builtin(__builtin_bit_cast)
/* Compilers object to a constant cast to a value outside the enumerators' range. */
template <class T> struct ones<T, true> {
    static constexpr T value() { return __builtin_bit_cast(T, ones<__underlying_type(T)>::value()); }
};
#endif
#endif
}
}

/* Without this, an initializer that is not constant would quietly become start-up code. */
#if defined(__clang__)
#define HITMAP_STATIC_ __attribute__((require_constant_initialization)) static
#define HITMAP_HAS_NO_DESTRUCTOR_(T) __is_trivially_destructible(T)
#else
#if __GNUC__ >= 10
#define HITMAP_STATIC_ __constinit static
#else
#define HITMAP_STATIC_ static
#endif
#define HITMAP_HAS_NO_DESTRUCTOR_(T) __has_trivial_destructor(T)
#endif

#define HITMAP_NULL_ nullptr
#define HITMAP_CAST_(T, value) static_cast<T>(value)
#define HITMAP_INTEGER_OF_(pointer) reinterpret_cast<__UINTPTR_TYPE__>(pointer)
#define HITMAP_ASSERT_(condition, message) static_assert(condition, message);
#define HITMAP_ALIGNOF_(T) alignof(T)
#define HITMAP_ADDRESS_OF_(object) __builtin_addressof(object)
#define HITMAP_VALUE_OF_(T) ::hitmap_detail_::value_of<T>()
#define HITMAP_SAME_(A, B) ::hitmap_detail_::same<A, B>::value
#define HITMAP_SAME_VALUE_(A, B) HITMAP_SAME_(A, B)
#define HITMAP_IS_ARRAY_(T) ::hitmap_detail_::array<T>::value
#define HITMAP_IS_RECORD_(T) (__is_class(T) || __is_union(T))
#define HITMAP_ELEMENT_IF_(condition, T)                                                                     \
    ::hitmap_detail_::choose<condition, ::hitmap_detail_::array<T>::element, T>::type
#define HITMAP_SIZE_OR_ZERO_(T, is_array) ::hitmap_detail_::size<T>::value
#define HITMAP_TARGET_OF_(path)                                                                              \
    ::hitmap_detail_::target<decltype(::hitmap_detail_::plain_pointer(+(path)))>::type
#define HITMAP_TARGET_SIZE_(T) ::hitmap_detail_::size<T>::value
/* Flexible and zero-length arrays match no template, but they do decay. */
#define HITMAP_IS_INLINE_(path, T) (!HITMAP_IS_RECORD_(T) && !HITMAP_SAME_(T, __typeof__(+(path))))

/* Default member initializers may set other bits, so the reader compares two instances. They may also hold
 * addresses, which only the writable section can take. */
#define HITMAP_BITS_(id, T, field)                                                                           \
    HITMAP_ASSERT_(HITMAP_HAS_NO_DESTRUCTOR_(T), "HITMAP_BITS needs a type with a trivial destructor")       \
    typedef ::hitmap_detail_::plain<decltype(HITMAP_VALUE_OF_(T).field)>::type hitmap_bits_##id;             \
    HITMAP_INSTANCE_(id##_clear, , "hitmap_data", 'Z', T, field, hitmap_bits_##id())                         \
    HITMAP_INSTANCE_(id, , "hitmap_data", 'B', T, field, ::hitmap_detail_::ones<hitmap_bits_##id>::value())

#else

#define HITMAP_STATIC_ __extension__ static
#define HITMAP_NULL_ ((void *)0)
#define HITMAP_CAST_(T, value) ((T)(value))
#define HITMAP_INTEGER_OF_(pointer) ((__UINTPTR_TYPE__)(pointer))
#define HITMAP_ASSERT_(condition, message) __extension__ _Static_assert(condition, message);
#define HITMAP_ALIGNOF_(T) _Alignof(T)
#define HITMAP_ADDRESS_OF_(object) ((const volatile void *)&(object))
#define HITMAP_VALUE_OF_(T) (*(__typeof__(T) *)0)
#define HITMAP_SAME_(A, B) __builtin_types_compatible_p(A, B)
/* The comma turns an array into a pointer, and drops _Atomic. */
#define HITMAP_DECAYED_(T) __typeof__(((void)0, HITMAP_VALUE_OF_(T)))
#define HITMAP_SAME_VALUE_(A, B) HITMAP_SAME_(HITMAP_DECAYED_(A), HITMAP_DECAYED_(B))
#define HITMAP_IS_ARRAY_(T)                                                                                  \
    (!HITMAP_SAME_(T, HITMAP_DECAYED_(T)) && !HITMAP_SAME_(T, _Atomic HITMAP_DECAYED_(T)))
/* The classes 12 and 13 are structs and unions. */
#define HITMAP_IS_RECORD_(T) ((__builtin_classify_type(((void)0, HITMAP_VALUE_OF_(T))) | 1) == 13)
#define HITMAP_ELEMENT_IF_(condition, T)                                                                     \
    __typeof__(__builtin_choose_expr(condition, HITMAP_VALUE_OF_(T), (T *)0)[0])
/* Only an array of unknown size is compatible with arrays of two different sizes. */
#define HITMAP_COULD_HOLD_(T, is_array, length)                                                              \
    HITMAP_SAME_(T, __typeof__(__builtin_choose_expr(is_array, HITMAP_VALUE_OF_(T), "")[0])[length])
#define HITMAP_SIZE_OR_ZERO_(T, is_array)                                                                    \
    sizeof(__builtin_choose_expr(HITMAP_COULD_HOLD_(T, is_array, 1) && HITMAP_COULD_HOLD_(T, is_array, 2),   \
                                 HITMAP_VALUE_OF_(char[0]), HITMAP_VALUE_OF_(T)))
#define HITMAP_TARGET_OF_(path) __typeof__(*(path))
#define HITMAP_TARGET_SIZE_(T) sizeof(T)
#define HITMAP_IS_INLINE_(path, T) HITMAP_IS_ARRAY_(T)
#define HITMAP_BITS_(id, T, field) HITMAP_INSTANCE_(id, const, "hitmap_tables", 'B', T, field, -1)

#endif

/* ---- Records: a header, numbers, and strings that each end in a zero byte ---- */

struct hitmap_header_ {
    char magic[4];
    unsigned char version, kind, number_count, pointer_size;
    unsigned int size, text_size;
};

#define HITMAP_MEMBERS_(count, text_size)                                                                    \
    struct hitmap_header_ hitmap_header;                                                                     \
    unsigned long long hitmap_numbers[count];                                                                \
    char hitmap_text[text_size];
#define HITMAP_HEADER_(id, kind, count, strings)                                                             \
    {{'H', 'M', 'A', 'P'}, 1, kind, count, sizeof(void *), sizeof(hitmap_record_##id), sizeof(strings)}

/* The structs have no names, as the same numbers recur in other files, and C++ allows a name one meaning. */
#define HITMAP_RECORD_(id, kind, strings, count, ...)                                                        \
    HITMAP_STATIC_ const struct {                                                                            \
        HITMAP_MEMBERS_(count, sizeof(strings))                                                              \
    } hitmap_record_##id HITMAP_KEEP_IN_("hitmap_tables") =                                                  \
        {HITMAP_HEADER_(id, kind, count, strings), {__VA_ARGS__}, strings};

/* No constant expression gives a bit-field's place, so the record ends in an instance that has it set. */
#define HITMAP_INSTANCE_(id, qualifier, section, kind, T, field, bits)                                       \
    HITMAP_STATIC_ qualifier struct {                                                                        \
        HITMAP_MEMBERS_(2, sizeof(#T "\0" #field))                                                           \
        __typeof__(T) hitmap_instance;                                                                       \
    } hitmap_record_##id HITMAP_KEEP_IN_(section) =                                                          \
        {HITMAP_HEADER_(id, kind, 2, #T "\0" #field),                                                        \
         {__builtin_offsetof(__typeof__(hitmap_record_##id), hitmap_instance), sizeof(T)},                   \
         #T "\0" #field, {.field = bits}};

/* A record with an address is relocated, so it lies among the program's own data. It fills a multiple of 128
 * bytes, so that the variables after it keep their places within cache lines. Its first string is the source
 * file, which tells static variables of one name apart. */
#define HITMAP_BINDING_(id, kind, strings, target, count, ...)                                               \
    HITMAP_STATIC_ struct {                                                                                  \
        HITMAP_MEMBERS_(count, (24 + 8 * count + sizeof(strings) + 127) / 128 * 128 - 24 - 8 * count)        \
        const volatile void *hitmap_address[8 / sizeof(void *)];                                             \
    } hitmap_record_##id HITMAP_KEEP_IN_("hitmap_data") =                                                    \
        {HITMAP_HEADER_(id, kind, count, strings), {__VA_ARGS__}, strings, {target}};

/* Scalars of one size pass for each other: long for uint64_t, or int for std::atomic<int>. */
#define HITMAP_FITS_(Actual, Type)                                                                           \
    (sizeof(Actual) == sizeof(Type) && (HITMAP_SAME_VALUE_(Actual, Type) || !HITMAP_IS_RECORD_(Type)))

/* Takes array dimensions off a type, one at a time, until Type is left. */
#define HITMAP_PEEL_(id, from, to, Type)                                                                     \
    enum { hitmap_peels##from##_##id =                                                                       \
               HITMAP_IS_ARRAY_(hitmap_type##from##_##id) && !HITMAP_SAME_(hitmap_type##from##_##id, Type) };\
    typedef HITMAP_ELEMENT_IF_(hitmap_peels##from##_##id != 0, hitmap_type##from##_##id)                     \
        hitmap_type##to##_##id;
#define HITMAP_PEEL_INNER_(id, object, Type)                                                                 \
    HITMAP_PEEL_(id, 1, 2, Type) HITMAP_PEEL_(id, 2, 3, Type) HITMAP_PEEL_(id, 3, 4, Type)                   \
    HITMAP_ASSERT_(HITMAP_FITS_(hitmap_type4_##id, Type), "hitmap: " #object " is not made of " #Type)
#define HITMAP_PEEL_ALL_(id, expression, object, Type)                                                       \
    typedef __typeof__(expression) hitmap_type0_##id;                                                        \
    HITMAP_PEEL_(id, 0, 1, Type) HITMAP_PEEL_INNER_(id, object, Type)
/* Six numbers: the element's alignment, the rank, and the size that is left after each dimension. */
#define HITMAP_SHAPE_(id, outer, Type)                                                                       \
    HITMAP_ALIGNOF_(Type), 0U + outer + hitmap_peels1_##id + hitmap_peels2_##id + hitmap_peels3_##id,        \
    sizeof(hitmap_type1_##id), sizeof(hitmap_type2_##id), sizeof(hitmap_type3_##id), sizeof(Type)

#define HITMAP_FIELD_none_(id, T, field, Type)
#define HITMAP_FIELD_bare_(id, T, field, Type)                                                               \
    HITMAP_RECORD_(id, 'F', #T "\0" #field, 2, __builtin_offsetof(T, field),                                 \
                   sizeof(HITMAP_VALUE_OF_(T).field))
#define HITMAP_FIELD_typed_(id, T, field, Type)                                                              \
    HITMAP_PEEL_ALL_(id, HITMAP_VALUE_OF_(T).field, field, Type)                                             \
    HITMAP_RECORD_(id, 'A', #T "\0" #field "\0" #Type, 8, __builtin_offsetof(T, field),                      \
                   sizeof(hitmap_type0_##id), HITMAP_SHAPE_(id, hitmap_peels0_##id, Type))
#define HITMAP_FIELD_flex_(id, T, field, Type)                                                               \
    typedef __typeof__(HITMAP_VALUE_OF_(T).field) hitmap_type0_##id;                                         \
    typedef __typeof__(HITMAP_VALUE_OF_(T).field[0]) hitmap_type1_##id;                                      \
    HITMAP_ASSERT_(HITMAP_IS_INLINE_(HITMAP_VALUE_OF_(T).field, hitmap_type0_##id),                          \
                   "hitmap: " #field " is not an array")                                                     \
    HITMAP_PEEL_INNER_(id, field, Type)                                                                      \
    HITMAP_RECORD_(id, 'X', #T "\0" #field "\0" #Type, 8, __builtin_offsetof(T, field), 0,                   \
                   HITMAP_SHAPE_(id, 1, Type))
#define HITMAP_FIELD_bits_(id, T, field, Type) HITMAP_BITS_(id, T, field)

#define HITMAP_GLOBAL_(id, object, Type) HITMAP_GLOBAL_NOW_(id, object, Type)
#define HITMAP_GLOBAL_NOW_(id, object, Type)                                                                 \
    HITMAP_PEEL_ALL_(id, object, object, Type)                                                               \
    HITMAP_BINDING_(id, 'G', __BASE_FILE__ "\0" #object "\0" #Type, HITMAP_ADDRESS_OF_(object), 7,           \
                    HITMAP_SIZE_OR_ZERO_(hitmap_type0_##id, hitmap_peels0_##id),                             \
                    HITMAP_SHAPE_(id, hitmap_peels0_##id, Type))

/* Only a plain variable has a constant address. The preprocessor cannot tell one from a path, but the
 * compiler can, by looking at its spelling. */
#define HITMAP_LACKS_(text, character) (__builtin_strchr(text, character) == HITMAP_NULL_)
#define HITMAP_IS_VARIABLE_(text)                                                                            \
    (HITMAP_LACKS_(text, '-') && HITMAP_LACKS_(text, '.') && HITMAP_LACKS_(text, '[') &&                     \
     HITMAP_LACKS_(text, '*'))
#define HITMAP_POINTER_(id, path, Type, count) HITMAP_POINTER_NOW_(id, path, Type, count)
#define HITMAP_POINTER_NOW_(id, path, Type, count)                                                           \
    typedef __typeof__(path) hitmap_type0_##id;                                                              \
    typedef HITMAP_TARGET_OF_(path) hitmap_type1_##id;                                                       \
    HITMAP_ASSERT_(HITMAP_TARGET_SIZE_(hitmap_type1_##id) == 1 || HITMAP_SAME_(hitmap_type1_##id, Type) ||   \
                       (HITMAP_TARGET_SIZE_(hitmap_type1_##id) == sizeof(Type) && !HITMAP_IS_RECORD_(Type)), \
                   "hitmap: " #path " does not point to " #Type)                                             \
    HITMAP_BINDING_(id, 'P', __BASE_FILE__ "\0" #path "\0" #Type "\0" #count,                                \
                    HITMAP_IS_VARIABLE_(#path) ? HITMAP_ADDRESS_OF_(path) : HITMAP_NULL_, 4, sizeof(Type),   \
                    HITMAP_ALIGNOF_(Type), HITMAP_IS_INLINE_(path, hitmap_type0_##id),                       \
                    __builtin_constant_p(HITMAP_NUMBER_(count)) ? HITMAP_NUMBER_(count) : ~0ULL)

#define HITMAP_NAME_(id, binding, first, count, name)                                                        \
    HITMAP_RECORD_(id, 'N', #binding "\0" name, 2, HITMAP_NUMBER_(first), HITMAP_NUMBER_(count))

/* ---- The walk over a table's fields: sixteen a round, until a round would start with padding ---- */

#define HITMAP_NONE_ (none_, ~, ~)
#define HITMAP_FOUR_(x) x, x, x, x
#define HITMAP_PADDING_                                                                                      \
    HITMAP_FOUR_(HITMAP_NONE_), HITMAP_FOUR_(HITMAP_NONE_), HITMAP_FOUR_(HITMAP_NONE_),                      \
    HITMAP_FOUR_(HITMAP_NONE_), HITMAP_NONE_, HITMAP_NONE_
#define HITMAP_SECOND_(...) HITMAP_SECOND_NOW_(__VA_ARGS__)
#define HITMAP_SECOND_NOW_(first, second, ...) second
#define HITMAP_UNWRAP_(...) __VA_ARGS__
#define HITMAP_SWALLOW_(...)

/* Gives `kind, field, Type` for any entry of the list: only one in parentheses calls HITMAP_WRAPPED_. */
#define HITMAP_WRAPPED_(...) ~, (__VA_ARGS__),
#define HITMAP_PARTS_(entry) HITMAP_PARTS_NOW_(HITMAP_SECOND_(HITMAP_WRAPPED_ entry, (bare_, entry, ~), ~))
#define HITMAP_PARTS_NOW_(wrapped) HITMAP_UNWRAP_ wrapped

#define HITMAP_ENTRY_(T, entry) HITMAP_ENTRY_SPLIT_(__COUNTER__, T, HITMAP_PARTS_(entry))
#define HITMAP_ENTRY_SPLIT_(...) HITMAP_ENTRY_NOW_(__VA_ARGS__)
#define HITMAP_ENTRY_NOW_(id, T, kind, field, Type) HITMAP_FIELD_##kind(id, T, field, Type)
#define HITMAP_ENTRIES_(T, a, b, c, d)                                                                       \
    HITMAP_ENTRY_(T, a) HITMAP_ENTRY_(T, b) HITMAP_ENTRY_(T, c) HITMAP_ENTRY_(T, d)

#define HITMAP_STOP_AT_none_ ~, HITMAP_SWALLOW_
#define HITMAP_UNLESS_PADDING_(next, ...) HITMAP_UNLESS_PADDING_NOW_(next, __VA_ARGS__)
#define HITMAP_UNLESS_PADDING_NOW_(next, kind, field, Type) HITMAP_SECOND_(HITMAP_STOP_AT_##kind, next, ~)
/* Ends in the name of the macro that takes the rest of the list. */
#define HITMAP_ROUND_(next, T, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, following, ...)               \
    HITMAP_ENTRIES_(T, a, b, c, d) HITMAP_ENTRIES_(T, e, f, g, h) HITMAP_ENTRIES_(T, i, j, k, l)             \
    HITMAP_ENTRIES_(T, m, n, o, p) HITMAP_UNLESS_PADDING_(next, HITMAP_PARTS_(following))
#define HITMAP_REST_(T, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, ...) T, __VA_ARGS__

#define HITMAP_TABLE_(...) HITMAP_TYPE_(__COUNTER__, __VA_ARGS__) HITMAP_FROM_0_(__VA_ARGS__)
#define HITMAP_TYPE_(id, T, ...) HITMAP_RECORD_(id, 'T', #T, 2, sizeof(T), HITMAP_ALIGNOF_(T))
#define HITMAP_FROM_0_(...) HITMAP_ROUND_(HITMAP_FROM_16_, __VA_ARGS__)(HITMAP_REST_(__VA_ARGS__))
#define HITMAP_FROM_16_(...) HITMAP_ROUND_(HITMAP_FROM_32_, __VA_ARGS__)(HITMAP_REST_(__VA_ARGS__))
#define HITMAP_FROM_32_(...) HITMAP_ROUND_(HITMAP_FROM_48_, __VA_ARGS__)(HITMAP_REST_(__VA_ARGS__))
#define HITMAP_FROM_48_(...) HITMAP_ROUND_(HITMAP_FROM_64_, __VA_ARGS__)(HITMAP_REST_(__VA_ARGS__))
#define HITMAP_FROM_64_(...) HITMAP_ROUND_(HITMAP_FROM_80_, __VA_ARGS__)(HITMAP_REST_(__VA_ARGS__))
#define HITMAP_FROM_80_(...) HITMAP_ROUND_(HITMAP_FROM_96_, __VA_ARGS__)(HITMAP_REST_(__VA_ARGS__))
#define HITMAP_FROM_96_(...) HITMAP_ROUND_(HITMAP_FROM_112_, __VA_ARGS__)(HITMAP_REST_(__VA_ARGS__))
#define HITMAP_FROM_112_(...) HITMAP_ROUND_(HITMAP_FROM_128_, __VA_ARGS__)(HITMAP_REST_(__VA_ARGS__))
#define HITMAP_FROM_128_(...) HITMAP_ROUND_(HITMAP_FROM_144_, __VA_ARGS__)(HITMAP_REST_(__VA_ARGS__))
#define HITMAP_FROM_144_(...) HITMAP_ROUND_(HITMAP_FROM_160_, __VA_ARGS__)(HITMAP_REST_(__VA_ARGS__))
#define HITMAP_FROM_160_(...) HITMAP_ROUND_(HITMAP_FROM_176_, __VA_ARGS__)(HITMAP_REST_(__VA_ARGS__))
#define HITMAP_FROM_176_(...) HITMAP_ROUND_(HITMAP_FROM_192_, __VA_ARGS__)(HITMAP_REST_(__VA_ARGS__))
#define HITMAP_FROM_192_(...) HITMAP_ROUND_(HITMAP_FROM_208_, __VA_ARGS__)(HITMAP_REST_(__VA_ARGS__))
#define HITMAP_FROM_208_(...) HITMAP_ROUND_(HITMAP_FROM_224_, __VA_ARGS__)(HITMAP_REST_(__VA_ARGS__))
#define HITMAP_FROM_224_(...) HITMAP_ROUND_(HITMAP_FROM_240_, __VA_ARGS__)(HITMAP_REST_(__VA_ARGS__))
#define HITMAP_FROM_240_(...) HITMAP_ROUND_(HITMAP_FROM_256_, __VA_ARGS__)(HITMAP_REST_(__VA_ARGS__))
#define HITMAP_FROM_256_(...) HITMAP_ASSERT_(0, "hitmap: put fields beyond 256 in a second HITMAP_LAYOUT")
/* clang-format on */

/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- Regions ----
 *
 * A marker is one inaccessible page of a memfd whose name holds the declaration. A profiler that is running
 * gets it from the kernel as a mapping event, and one that attaches later finds it in /proc/PID/maps. */

#ifdef __cplusplus
extern "C" {
#endif

/* The C library under private names, as its headers hide most of these from a strict -std=c99. */
#if __SIZEOF_POINTER__ == 4
void *hitmap_mmap_(void *, __SIZE_TYPE__, int, int, int, __INT64_TYPE__) __asm__("mmap64");
#else
void *hitmap_mmap_(void *, __SIZE_TYPE__, int, int, int, __INT64_TYPE__) __asm__("mmap");
#endif
int hitmap_munmap_(void *, __SIZE_TYPE__) __asm__("munmap");
int hitmap_memfd_create_(const char *, unsigned) __asm__("memfd_create");
int hitmap_close_(int) __asm__("close");
int hitmap_clock_gettime_(int, void *) __asm__("clock_gettime");
int *hitmap_errno_(void) __asm__("__errno_location");

/* The first element points to the registry. The rest keeps later variables in their places within lines. */
extern void *hitmap_registry_v1_[128 / sizeof(void *)];
__attribute__((__weak__, __visibility__("default"), __aligned__(8),
               __section__("hitmap_registry"))) void *hitmap_registry_v1_[128 / sizeof(void *)];

#ifdef __cplusplus
}
#endif

enum {
    HITMAP_PROT_NONE_ = 0,
    HITMAP_PROT_READ_WRITE_ = 3,
    HITMAP_MAP_PRIVATE_ = 2,
#ifdef __mips__
    HITMAP_MAP_PRIVATE_ANONYMOUS_ = 0x802,
#else
    HITMAP_MAP_PRIVATE_ANONYMOUS_ = 0x22,
#endif
    HITMAP_MFD_CLOEXEC_ = 1,
    HITMAP_CLOCK_MONOTONIC_ = 1,
    HITMAP_LONGEST_MEMFD_NAME_ = 249,

    /* Together a seventh of the 65,530 mappings that a process may have by default. */
    HITMAP_LIVE_MARKERS_ = 8192,
    HITMAP_TOMBSTONES_ = 1024,
    /* An address lives within this many entries of its hash. All are searched, so removal leaves no trace. */
    HITMAP_SEARCH_LENGTH_ = 64
};

/* Whoever swaps a marker out of the registry unmaps it, so no race and no fork can unmap one twice. */
struct hitmap_entry_ {
    __UINTPTR_TYPE__ address; /* 0 when free */
    void *marker;
};

struct hitmap_markers_ {
    struct hitmap_entry_ live[HITMAP_LIVE_MARKERS_];
    void *tombstones[HITMAP_TOMBSTONES_];
};

/* The program's own globals may come before this file, under any name. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"

#define HITMAP_FUNCTION_ __attribute__((__unused__)) static __inline__

HITMAP_FUNCTION_ void *hitmap_map_(__SIZE_TYPE__ size, int protection, int flags, int fd)
{
    void *mapping = hitmap_mmap_(HITMAP_NULL_, size, protection, flags, fd, 0);
    return HITMAP_INTEGER_OF_(mapping) == __UINTPTR_MAX__ ? HITMAP_NULL_ : mapping;
}

HITMAP_FUNCTION_ void hitmap_drop_marker_(void *marker)
{
    if (marker)
        hitmap_munmap_(marker, 1);
}

HITMAP_FUNCTION_ void hitmap_swap_marker_(void **place, void *marker)
{
    hitmap_drop_marker_(__atomic_exchange_n(place, marker, __ATOMIC_ACQ_REL));
}

/* Mapped, not allocated: malloc would move the very objects that are being profiled. */
HITMAP_FUNCTION_ struct hitmap_markers_ *hitmap_registry_(void)
{
    void *registry = __atomic_load_n(hitmap_registry_v1_, __ATOMIC_ACQUIRE);
    if (!registry) {
        void *fresh = hitmap_map_(sizeof(struct hitmap_markers_), HITMAP_PROT_READ_WRITE_,
                                  HITMAP_MAP_PRIVATE_ANONYMOUS_, -1);
        if (__atomic_compare_exchange_n(hitmap_registry_v1_, &registry, fresh, 0, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            registry = fresh;
        else if (fresh)
            hitmap_munmap_(fresh, sizeof(struct hitmap_markers_));
    }
    return HITMAP_CAST_(struct hitmap_markers_ *, registry);
}

HITMAP_FUNCTION_ unsigned hitmap_hash_(__UINTPTR_TYPE__ address)
{
    return HITMAP_CAST_(unsigned, (address * 0x9e3779b97f4a7c15ULL) >> 51);
}

/* Finds an entry near the home of `address` that holds `expected`, and makes it hold `address`. */
HITMAP_FUNCTION_ struct hitmap_entry_ *hitmap_claim_(struct hitmap_markers_ *registry,
                                                     __UINTPTR_TYPE__ address, __UINTPTR_TYPE__ expected)
{
    unsigned step;
    for (step = 0; registry && step < HITMAP_SEARCH_LENGTH_; step++) {
        struct hitmap_entry_ *entry = &registry->live[(hitmap_hash_(address) + step) % HITMAP_LIVE_MARKERS_];
        __UINTPTR_TYPE__ held = __atomic_load_n(&entry->address, __ATOMIC_ACQUIRE);
        if (held == expected && __atomic_compare_exchange_n(&entry->address, &held, address, 0,
                                                            __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return entry;
    }
    return HITMAP_NULL_;
}

HITMAP_FUNCTION_ char *hitmap_put_number_(char *out, unsigned long long number)
{
    int shift = 60;
    while (shift > 0 && !(number >> shift))
        shift -= 4;
    for (; shift >= 0; shift -= 4)
        *out++ = "0123456789abcdef"[(number >> shift) & 15];
    *out++ = ',';
    return out;
}

/* Writes as much of `text` as fits before `limit`, and then a comma. */
HITMAP_FUNCTION_ char *hitmap_put_text_(char *out, char *limit, const char *text)
{
    for (; text && *text && limit - out > 3; text++) {
        unsigned char byte = HITMAP_CAST_(unsigned char, *text);
        if (byte < ' ' || byte == ',' || byte == '%' || byte == '/' || byte == '\\') {
            *out++ = '%';
            *out++ = "0123456789abcdef"[byte >> 4];
            *out++ = "0123456789abcdef"[byte & 15];
        } else {
            *out++ = *text;
        }
    }
    *out++ = ',';
    return out;
}

HITMAP_FUNCTION_ void *hitmap_map_marker_(const char *prefix, __UINTPTR_TYPE__ address,
                                          unsigned long long element_size, unsigned long long count,
                                          const char *type, const char *name)
{
    char text[HITMAP_LONGEST_MEMFD_NAME_ + 1];
    long now[4] = {0, 0, 0, 0}; /* seconds and nanoseconds, with room for any struct timespec */
    char *out = hitmap_put_text_(text, text + 20, prefix);
    void *marker;
    int fd;

    hitmap_clock_gettime_(HITMAP_CLOCK_MONOTONIC_, now);
    out = hitmap_put_number_(out, HITMAP_NUMBER_(now[0]) * 1000000000 + HITMAP_NUMBER_(now[1]));
    out = hitmap_put_number_(out, address);
    out = hitmap_put_number_(out, element_size);
    out = hitmap_put_number_(out, count);
    out = hitmap_put_text_(out, out + 100, type);
    out = hitmap_put_text_(out, text + HITMAP_LONGEST_MEMFD_NAME_, name);
    *out = '\0';

    fd = hitmap_memfd_create_(text, HITMAP_MFD_CLOEXEC_);
    if (fd < 0)
        return HITMAP_NULL_;
    marker = hitmap_map_(1, HITMAP_PROT_NONE_, HITMAP_MAP_PRIVATE_, fd);
    hitmap_close_(fd);
    return marker;
}

/* The address is an integer, since gcc takes a pointer to const for a read of memory that may not be set yet.
 */
HITMAP_FUNCTION_ void hitmap_region_begin_(const char *name, const char *type, __UINTPTR_TYPE__ address,
                                           unsigned long long element_size, unsigned long long count)
{
    int saved_errno = *hitmap_errno_();
    if (address) {
        struct hitmap_markers_ *registry = hitmap_registry_();
        void *marker = hitmap_map_marker_("hitmap:1:begin", address, element_size, count, type, name);
        struct hitmap_entry_ *entry = hitmap_claim_(registry, address, address);
        if (!entry)
            entry = hitmap_claim_(registry, address, 0);
        if (entry)
            hitmap_swap_marker_(&entry->marker, marker);
        else
            hitmap_drop_marker_(marker);
    }
    *hitmap_errno_() = saved_errno;
}

HITMAP_FUNCTION_ void hitmap_region_end_(__UINTPTR_TYPE__ address)
{
    int saved_errno = *hitmap_errno_();
    if (address) {
        struct hitmap_markers_ *registry = hitmap_registry_();
        void *marker = hitmap_map_marker_("hitmap:1:end", address, 0, 0, "", "");
        struct hitmap_entry_ *entry = hitmap_claim_(registry, address, address);
        if (entry) {
            hitmap_swap_marker_(&entry->marker, HITMAP_NULL_);
            __atomic_store_n(&entry->address, 0, __ATOMIC_RELEASE);
        }
        /* Without an entry, a module with a registry of its own may still show the region as live. */
        if (!entry && registry)
            hitmap_swap_marker_(&registry->tombstones[hitmap_hash_(address) % HITMAP_TOMBSTONES_], marker);
        else
            hitmap_drop_marker_(marker);
    }
    *hitmap_errno_() = saved_errno;
}

#pragma GCC diagnostic pop

#endif /* HITMAP_DISABLE */
#endif /* HITMAP_LAYOUT_H */
