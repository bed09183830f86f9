package io.dimkey.mapreduce.csv;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.util.HexFormat;
import java.util.Locale;

/** Writes attributes as the dimkey command does. */
final class ValueText {
  private static final int FEWEST_DIGITS = 15;
  private static final DateTimeFormatter TIME =
      new DateTimeFormatterBuilder().appendInstant(-1).toFormatter(Locale.ROOT);

  private ValueText() {}

  static String of(Object value) {
    if (value instanceof byte[] bytes) {
      return "\\x" + HexFormat.of().formatHex(bytes);
    } else if (value instanceof BigDecimal decimal) {
      return decimal.toPlainString();
    } else if (value instanceof Instant time) {
      return TIME.format(time);
    }
    return value instanceof Double real ? ofReal(real) : value.toString();
  }

  /** C's %g, with as many digits as it takes to read the same number back. */
  private static String ofReal(double real) {
    if (real == 0 || !Double.isFinite(real)) {
      return Double.toString(real).replace(".0", "");
    }
    int digits = FEWEST_DIGITS - 1;
    BigDecimal rounded;
    do {
      rounded = new BigDecimal(real, new MathContext(++digits, RoundingMode.HALF_EVEN));
    } while (Double.parseDouble(rounded.toString()) != real);
    int exponent = rounded.precision() - rounded.scale() - 1;
    if (-4 <= exponent && exponent < digits) {
      return rounded.stripTrailingZeros().toPlainString();
    }
    String leading = rounded.scaleByPowerOfTen(-exponent).stripTrailingZeros().toPlainString();
    return String.format(Locale.ROOT, "%se%+03d", leading, exponent);
  }
}
