package io.dimkey;

import io.dimkey.v1.Attribute;
import io.dimkey.v1.Field;
import io.dimkey.v1.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Makes the named, typed fields of keys, attributes and tables. */
public final class Fields {
  private static final Pattern TYPE =
      Pattern.compile(
          "(text|nocase|bytes|int32|int64|date|timestamp|float64|bool)"
              + "|decimal\\((\\d{1,2}), ?(\\d{1,2})\\)",
          Pattern.CASE_INSENSITIVE);

  private Fields() {}

  public static Field of(String name, Type type) {
    return Field.newBuilder().setName(name).setType(type).build();
  }

  /** Reads {@code NAME[:TYPE]}, such as {@code sku} or {@code price:decimal(9,2)}. */
  public static Field parse(String text) {
    String[] sides = text.split(":", 2);
    Matcher type = TYPE.matcher(sides.length == 2 ? sides[1] : "text");
    if (!type.matches()) {
      throw DimkeyException.invalid(
          "the type in '"
              + text
              + "' is none of text, nocase, bytes, int32, int64, date, timestamp, float64,"
              + " decimal(P,S) and bool");
    }
    if (type.group(1) != null) {
      return of(sides[0], Type.valueOf("TYPE_" + type.group(1).toUpperCase(Locale.ROOT)));
    }
    return of(sides[0], Type.TYPE_DECIMAL).toBuilder()
        .setPrecision(Integer.parseInt(type.group(2)))
        .setScale(Integer.parseInt(type.group(3)))
        .build();
  }

  /** {@link #parse} for each. */
  public static List<Field> parseAll(String... texts) {
    return Stream.of(texts).map(Fields::parse).toList();
  }

  /** Reads {@code NAME[:TYPE][:history]} for each. */
  public static List<Attribute> parseAttributes(String... texts) {
    List<Attribute> attributes = new ArrayList<>();
    for (String text : texts) {
      String field = text.replaceFirst("(?i):history$", "");
      attributes.add(
          Attribute.newBuilder().setField(parse(field)).setHistory(!field.equals(text)).build());
    }
    return attributes;
  }

  /** The name of a key part or attribute that is made from a column. */
  static String nameFor(String column) {
    return column.replaceAll("\\W", "_");
  }

  /** The fields' names, in order. */
  public static List<String> names(List<Field> fields) {
    return fields.stream().map(Field::getName).toList();
  }
}
