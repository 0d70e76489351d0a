// A stream of little-endian 8-byte numbers and length-prefixed strings, closed by its FNV-1a hash.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "causalgp/types.hpp"

namespace causalgp {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "saved models are little-endian");

inline std::uint64_t checksum(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

class ArchiveWriter {
 public:
  void number(double value) { append(&value, 1); }
  void count(std::size_t value) { number(static_cast<double>(value)); }

  void flag(bool value) { count(value ? 1 : 0); }

  void indices(const std::vector<Index>& values) {
    count(values.size());
    for (const Index value : values) count(value);
  }

  void text(const std::string& value) {
    count(value.size());
    bytes_ += value;
  }

  void matrix(const Matrix& value) {
    count(value.rows());
    count(value.cols());
    append(value.data(), value.size());
  }

  void symmetric(const Matrix& value) {
    count(value.rows());
    for (Index j = 0; j < value.cols(); ++j) append(&value(j, j), value.rows() - j);
  }

  std::string finish() {
    const std::uint64_t hash = checksum(bytes_);
    append(&hash, 1);
    return std::move(bytes_);
  }

 private:
  void append(const void* data, Index words) { bytes_.append(static_cast<const char*>(data), 8 * words); }

  std::string bytes_;
};

class ArchiveReader {
 public:
  explicit ArchiveReader(std::string_view bytes) : rest_(bytes) {
    require(bytes.size() >= 8);
    rest_.remove_suffix(8);
    const std::uint64_t hash = checksum(rest_);
    require(std::memcmp(&hash, &bytes[rest_.size()], 8) == 0);
  }

  static void require(bool intact) {
    if (!intact) throw InputError("the saved model is damaged");
  }

  double number() {
    double value = 0;
    read(&value, 1);
    return value;
  }

  // At most `most`.
  Index count(double most = 1e8) {
    const double value = number();
    require(value >= 0 && value <= most);
    return static_cast<Index>(value);
  }

  bool flag() { return count(1) == 1; }

  // The length of a list, each of whose entries takes at least a number.
  Index length() { return count(static_cast<double>(words_left())); }

  // Each below `bound`.
  std::vector<Index> indices(Index bound) {
    std::vector<Index> values(length());
    for (Index& value : values) value = count(static_cast<double>(bound - 1));
    return values;
  }

  std::string text() { return std::string(take(count())); }

  Matrix matrix() {
    const Index rows = count();
    const Index columns = count();
    require(rows * columns <= words_left());
    Matrix value(rows, columns);
    read(value.data(), value.size());
    return value;
  }

  // Of any size if `size` is negative.
  Vector vector(Index size = -1) {
    const Matrix value = matrix();
    require(value.cols() == 1 && (size < 0 || value.rows() == size));
    return value;
  }

  Matrix symmetric() {
    const Index size = count();
    require(size * size / 2 <= words_left());
    Matrix value(size, size);
    for (Index j = 0; j < size; ++j) read(&value(j, j), size - j);
    return value.selfadjointView<Eigen::Lower>();
  }

 private:
  Index words_left() const { return static_cast<Index>(rest_.size() / 8); }

  std::string_view take(std::size_t size) {
    require(size <= rest_.size());
    const std::string_view part = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return part;
  }

  void read(double* target, Index words) { take(8 * words).copy(reinterpret_cast<char*>(target), 8 * words); }

  std::string_view rest_;
};

}  // namespace causalgp
