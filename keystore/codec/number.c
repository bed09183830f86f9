#include "keystore/codec/number.h"

#include "base/field.h"
#include "keystore/codec/scanner.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

constexpr int MAX_DIGITS = 800; /* more than a float64 has when written out in full */
constexpr int MAX_EXPONENT_DIGITS = 4;
constexpr int SAFE_INT64_DIGITS = 18;
constexpr int GROUP_DIGITS = 3;

/* The number `digits` times ten to the `exponent`. */
typedef struct {
  bool negative;
  bool has_exponent;
  int exponent;
  size_t count;
  char digits[MAX_DIGITS]; /* without leading zeros */
} numeral;

static bool add_digits(numeral *number, dk_bytes digits) {
  while (number->count == 0 && dk_scan_byte(&digits, '0')) {
  }
  if (number->count + digits.size > MAX_DIGITS) {
    return false;
  }
  memcpy(number->digits + number->count, digits.data, digits.size);
  number->count += digits.size;
  return true;
}

static bool may_start_groups(dk_bytes digits) {
  return digits.size > 0 && digits.size <= GROUP_DIGITS && digits.data[0] != '0';
}

static bool scan_exponent(dk_bytes *text, numeral *number) {
  number->has_exponent = dk_scan_word(text, "e");
  if (!number->has_exponent) {
    return true;
  }
  const bool negative = dk_scan_sign(text);
  const dk_bytes digits = dk_scan_while(text, dk_is_digit);
  if (digits.size == 0 || digits.size > MAX_EXPONENT_DIGITS) {
    return false;
  }
  number->exponent += (int)dk_digits_value(digits) * (negative ? -1 : 1);
  return true;
}

static bool scan_numeral(dk_bytes text, dk_number_style style, numeral *number) {
  const bool comma = style == DK_NUMBER_COMMA;
  number->count = 0;
  number->negative = dk_scan_sign(&text);
  const dk_bytes whole = dk_scan_while(&text, dk_is_digit);
  bool valid = add_digits(number, whole);
  size_t groups = 0;
  for (; style != DK_NUMBER_PLAIN && dk_scan_byte(&text, comma ? '.' : ','); groups++) {
    const dk_bytes group = dk_scan_while(&text, dk_is_digit);
    valid &= may_start_groups(whole) && group.size == GROUP_DIGITS && add_digits(number, group);
  }
  const bool has_point = dk_scan_byte(&text, comma ? ',' : '.');
  const dk_bytes fraction = dk_scan_while(&text, dk_is_digit);
  valid &= whole.size + fraction.size > 0 && fraction.size <= MAX_DIGITS;
  valid &=
      style != DK_NUMBER_UNSAID || has_point || groups != 1; /* 1,234 may have a decimal comma */
  number->exponent = -(int)DK_MIN(fraction.size, MAX_DIGITS);
  return valid && add_digits(number, fraction) && scan_exponent(&text, number) && text.size == 0;
}

static dk_status read_numeral(dk_bytes text, dk_number_style style, const char *what,
                              numeral *number, dk_error *error) {
  if (scan_numeral(text, style, number)) {
    return DK_OK;
  }
  const char *hint = "";
  if (style == DK_NUMBER_UNSAID && scan_numeral(text, DK_NUMBER_POINT, number)) {
    hint = ": give --decimal-point if its comma marks thousands, or else --decimal-comma";
  } else if (style == DK_NUMBER_UNSAID && scan_numeral(text, DK_NUMBER_COMMA, number)) {
    hint = ": give --decimal-comma if its comma marks the fraction";
  } else if (style == DK_NUMBER_COMMA && scan_numeral(text, DK_NUMBER_POINT, number)) {
    hint = " with --decimal-comma";
  }
  return dk_fail(error, DK_INVALID, "%s is not %s%s", dk_quote(text).text, what, hint);
}

/* Multiplies by ten to the `scale`, and says whether that left a whole number. */
static bool make_whole(numeral *number, unsigned scale) {
  number->exponent = number->count == 0 ? 0 : number->exponent + (int)scale;
  for (; number->exponent < 0 && number->digits[number->count - 1] == '0'; number->exponent++) {
    number->count--;
  }
  return number->exponent >= 0;
}

/* The value of a whole number, unless it has more than `precision` digits. */
static bool whole_value(const numeral *number, unsigned precision, __int128 *value) {
  const size_t size = number->count + (size_t)number->exponent;
  if (size > precision) {
    return false;
  }
  __int128 magnitude = 0;
  for (size_t i = 0; i < size; i++) {
    magnitude = magnitude * 10 + (i < number->count ? number->digits[i] - '0' : 0);
  }
  *value = number->negative ? -magnitude : magnitude;
  return true;
}

/* Spreadsheets turn long ids into 1.23457E+11, and 1.000 is a thousand in half the world. */
static dk_status refuse_doubtful_integer(dk_bytes text, const numeral *number, bool point,
                                         dk_error *error) {
  if (number->has_exponent) {
    return dk_fail(error, DK_INVALID, "%s is not an integer: with an exponent, digits may be lost",
                   dk_quote(text).text);
  }
  if (point && number->exponent == -GROUP_DIGITS && number->count > GROUP_DIGITS &&
      number->count <= 2 * GROUP_DIGITS) {
    return dk_fail(error, DK_INVALID,
                   "%s is not an integer: give --decimal-comma if its point marks thousands, or "
                   "else --decimal-point",
                   dk_quote(text).text);
  }
  return DK_OK;
}

static dk_status parse_unusual_integer(dk_bytes text, dk_number_style style, int64_t *integer,
                                       dk_error *error) {
  numeral number;
  DK_TRY(read_numeral(text, style, "an integer", &number, error));
  if (style != DK_NUMBER_PLAIN) {
    DK_TRY(refuse_doubtful_integer(text, &number, style == DK_NUMBER_UNSAID, error));
  }
  if (!make_whole(&number, 0)) {
    return dk_fail(error, DK_INVALID, "%s is not an integer", dk_quote(text).text);
  }
  __int128 value = 0;
  if (!whole_value(&number, DK_DECIMAL_MAX_DIGITS, &value) || value != (int64_t)value) {
    return dk_fail(error, DK_INVALID, "%s is outside the range of int64", dk_quote(text).text);
  }
  *integer = (int64_t)value;
  return DK_OK;
}

dk_status dk_integer_parse(dk_bytes text, dk_number_style style, int64_t *integer,
                           dk_error *error) {
  dk_bytes rest = text;
  const bool negative = dk_scan_sign(&rest);
  const dk_bytes digits = dk_scan_while(&rest, dk_is_digit);
  if (rest.size > 0 || digits.size == 0 || digits.size > SAFE_INT64_DIGITS) {
    return parse_unusual_integer(text, style, integer, error);
  }
  *integer = negative ? -dk_digits_value(digits) : dk_digits_value(digits);
  return DK_OK;
}

dk_status dk_decimal_parse(dk_bytes text, dk_number_style style, unsigned precision, unsigned scale,
                           __int128 *units, dk_error *error) {
  numeral number;
  DK_TRY(read_numeral(text, style, "a number", &number, error));
  if (!make_whole(&number, scale)) {
    return dk_fail(error, DK_INVALID, "%s has more decimal places than decimal(%u,%u) holds",
                   dk_quote(text).text, precision, scale);
  }
  if (!whole_value(&number, precision, units)) {
    return dk_fail(error, DK_INVALID, "%s is outside the range of decimal(%u,%u)",
                   dk_quote(text).text, precision, scale);
  }
  return DK_OK;
}

static bool parse_special_real(dk_bytes text, double *real) {
  const bool negative = dk_scan_sign(&text);
  const bool infinite = dk_is_word(text, "inf") || dk_is_word(text, "infinity");
  *real = !infinite ? NAN : negative ? -INFINITY : INFINITY;
  return infinite || dk_is_word(text, "nan");
}

/* One operation on two exact doubles is rounded correctly, and far quicker than strtod. */
static bool convert_short_real(const numeral *number, double *real) {
  static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  if (number->count > DBL_DIG || (size_t)abs(number->exponent) >= DK_LENGTH(powers)) {
    return false;
  }
  const double whole = (double)dk_digits_value(dk_bytes_of(number->digits, number->count));
  const double power = powers[abs(number->exponent)];
  *real = number->exponent < 0 ? whole / power : whole * power;
  return true;
}

dk_status dk_real_parse(dk_bytes text, dk_number_style style, double *real, dk_error *error) {
  if (text.size > 0 && dk_is_letter(text.data[text.size - 1]) && parse_special_real(text, real)) {
    return DK_OK;
  }
  numeral number;
  DK_TRY(read_numeral(text, style, "a number", &number, error));
  if (!convert_short_real(&number, real)) {
    char plain[MAX_DIGITS + 16];
    snprintf(plain, sizeof plain, "0%.*se%d", (int)number.count, number.digits, number.exponent);
    *real = strtod(plain, nullptr);
  }
  if (isinf(*real) || (*real == 0 && number.count > 0)) {
    return dk_fail(error, DK_INVALID, "%s is outside the range of float64", dk_quote(text).text);
  }
  *real = number.negative ? -*real : *real;
  return DK_OK;
}

void dk_decimal_format(__int128 units, unsigned scale, dk_buffer *out) {
  char digits[DK_DECIMAL_MAX_DIGITS + 2];
  char *const end = digits + sizeof digits;
  char *start = end;
  unsigned __int128 wide = units < 0 ? -(unsigned __int128)units : (unsigned __int128)units;
  for (; wide > UINT64_MAX; wide /= 10) {
    *--start = (char)('0' + wide % 10);
  }
  for (uint64_t rest = (uint64_t)wide; rest > 0 || end - start <= scale; rest /= 10) {
    *--start = (char)('0' + rest % 10);
  }
  if (units < 0) {
    dk_buffer_put_byte(out, '-');
  }
  dk_buffer_put(out, dk_bytes_of(start, (size_t)(end - start) - scale));
  if (scale > 0) {
    dk_buffer_put_byte(out, '.');
    dk_buffer_put(out, dk_bytes_of(end - scale, scale));
  }
}

void dk_real_format(double real, dk_buffer *out) {
  if (!isfinite(real)) {
    dk_buffer_printf(out, "%s", isnan(real) ? "NaN" : real < 0 ? "-Infinity" : "Infinity");
    return;
  }
  char text[32];
  int digits = DBL_DIG;
  do {
    snprintf(text, sizeof text, "%.*g", digits++, real);
  } while (strtod(text, nullptr) != real);
  dk_buffer_put(out, dk_bytes_of_string(text));
}
