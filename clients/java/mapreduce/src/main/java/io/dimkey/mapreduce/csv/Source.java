package io.dimkey.mapreduce.csv;

import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;

/**
 * The text of a file as UTF-8, without a byte order mark. The encoding is the one that such a mark
 * names, else the one given.
 */
final class Source implements AutoCloseable {
  private static final Charset[] MARKED = {UTF_8, Charset.forName("UTF-32LE"), UTF_16LE, UTF_16BE};

  final Path path;

  /** Whether a reader can start in the middle without reading what comes before. */
  final boolean isSplittable;

  private final FSDataInputStream file;
  private final int markBytes;
  private InputStream text;

  Source(Path path, Configuration configuration, Charset given) throws IOException {
    this.path = path;
    file = path.getFileSystem(configuration).open(path);
    CompressionCodec codec = new CompressionCodecFactory(configuration).getCodec(path);
    InputStream bytes =
        new BufferedInputStream(codec == null ? file : codec.createInputStream(file));
    Charset marked = readMark(bytes);
    markBytes = marked == null ? 0 : markOf(marked).length;
    Charset encoding = marked == null ? given : marked;
    text = encoding.equals(UTF_8) ? bytes : new Transcoder(bytes, encoding);
    isSplittable = codec == null && text == bytes;
  }

  private static byte[] markOf(Charset encoding) {
    return "\uFEFF".getBytes(encoding);
  }

  private static Charset readMark(InputStream bytes) throws IOException {
    for (Charset encoding : MARKED) {
      byte[] mark = markOf(encoding);
      bytes.mark(mark.length);
      if (Arrays.equals(bytes.readNBytes(mark.length), mark)) {
        return encoding;
      }
      bytes.reset();
    }
    return null;
  }

  /** Goes to an offset of the text, before anything is read. */
  void skipTo(long offset) throws IOException {
    if (isSplittable) {
      file.seek(markBytes + offset);
      text = file;
    } else {
      IOUtils.skipFully(text, offset);
    }
  }

  /** Reads until the buffer is full or the text has ended, and says how much it then holds. */
  int fill(byte[] buffer, int held) throws IOException {
    return held + text.readNBytes(buffer, held, buffer.length - held);
  }

  @Override
  public void close() throws IOException {
    text.close();
  }

  /** Fails on bytes that are not valid, where the JDK's default would replace them. */
  private final class Transcoder extends InputStream {
    private final Charset encoding;
    private final Reader reader;
    private final CharBuffer characters = CharBuffer.allocate(8192);
    private final ByteBuffer encoded = ByteBuffer.allocate(3 * 8192);

    Transcoder(InputStream bytes, Charset encoding) {
      this.encoding = encoding;
      reader = new InputStreamReader(bytes, encoding.newDecoder());
      encoded.flip();
    }

    @Override
    public int read() throws IOException {
      return refill() ? encoded.get() & 0xff : -1;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
      if (!refill()) {
        return -1;
      }
      int count = Math.min(length, encoded.remaining());
      encoded.get(target, offset, count);
      return count;
    }

    private boolean refill() throws IOException {
      try {
        while (!encoded.hasRemaining() && reader.read(characters) >= 0) {
          characters.flip();
          encoded.clear();
          UTF_8.newEncoder().encode(characters, encoded, false);
          characters.compact();
          encoded.flip();
        }
        return encoded.hasRemaining();
      } catch (CharacterCodingException e) {
        throw new IOException(path + " is not valid " + encoding + ": see --encoding", e);
      }
    }

    @Override
    public void close() throws IOException {
      reader.close();
    }
  }
}
