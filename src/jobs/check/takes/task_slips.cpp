#include "jobs/check/takes/task_slips.h"

#include <algorithm>
#include <cctype>

#include "base/hash.h"
#include "base/interrupt.h"
#include "base/text.h"

namespace robospool::takes {
namespace {

/// Of the instructions that differ in one word, only the commonest are taken for what was meant.
constexpr size_t kRivalsToTry = 32;

struct Wording {
  const std::string* text;
  const std::vector<int64_t>* episodes;
  int64_t first_episode;
  std::vector<std::string> words;
  /// The position of the wording that was meant, which is an earlier one or its own.
  size_t meant = 0;
};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// In lower case, without the punctuation that ends them.
std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  for (size_t i = 0; i < text.size(); ++i) {
    const auto letter = static_cast<unsigned char>(text[i]);
    const bool ends_word = i + 1 == text.size() || std::isalnum(static_cast<unsigned char>(text[i + 1])) == 0;
    if (std::isspace(letter) != 0 || letter == '_' ||
        (ends_word && (letter == '.' || letter == ',' || letter == '!'))) {
      if (!words.back().empty()) words.emplace_back();
    } else {
      words.back() += static_cast<char>(letter < 0x80 ? std::tolower(letter) : letter);
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

/// "pick up" is "pickup", but "1 2" is not "12".
std::string run_together(const std::vector<std::string>& words) {
  std::string letters;
  for (const std::string& word : words) {
    if (!letters.empty() && is_digit(letters.back()) && is_digit(word.front())) letters += ' ';
    letters += word;
  }
  return letters;
}

/// Letters in the wrong order, or doubled, seldom make another word. A letter more, less or other often does, as in
/// "block" and "black", so that counts only against a wording that is far commoner.
bool is_slip(std::string_view word, std::string_view meant, bool is_far_rarer) {
  const auto is_plain = [](std::string_view text) {
    return std::ranges::all_of(text, [](char letter) { return letter >= 'a' && letter <= 'z'; });
  };
  if (word == meant || !is_plain(word) || !is_plain(meant)) return false;
  const std::string_view shorter = word.size() <= meant.size() ? word : meant;
  const std::string_view longer = word.size() <= meant.size() ? meant : word;
  if (longer.size() < 3 || longer.size() > shorter.size() + 1) return false;
  const size_t at = std::ranges::mismatch(shorter, longer).in1 - shorter.begin();
  if (shorter.size() < longer.size()) {
    if (shorter.substr(at) != longer.substr(at + 1) || at == 0 || shorter.size() < 3) return false;
    const bool is_plural = at == shorter.size() && longer.back() == 's';
    return longer[at] == longer[at - 1] || (is_far_rarer && !is_plural);
  }
  if (word.substr(at + 1) == meant.substr(at + 1)) return is_far_rarer && at > 0 && word.size() >= 5;
  return word[at] == meant[at + 1] && word[at + 1] == meant[at] && word.substr(at + 2) == meant.substr(at + 2);
}

/// The same for wordings that differ in this word alone.
Digest digest_without(const std::vector<std::string>& words, size_t left_out) {
  std::string text;
  for (size_t i = 0; i < words.size(); ++i) (text += i == left_out ? std::string_view() : words[i]) += ' ';
  return digest_of(text);
}

/// The wordings are in the order of their use.
void find_meanings(std::vector<Wording>& wordings) {
  constexpr size_t kMostWords = 100;
  std::map<std::string, size_t> spellings;
  std::map<std::string_view, int64_t> wordings_with;
  for (size_t i = 0; i < wordings.size(); ++i) {
    wordings[i].meant = spellings.emplace(run_together(wordings[i].words), i).first->second;
    if (wordings[i].meant != i) continue;
    for (const std::string& word : wordings[i].words) ++wordings_with[word];
  }
  std::map<Digest, std::vector<size_t>> rivals;
  for (size_t i = 0; i < wordings.size(); ++i) {
    check_interrupt();
    Wording& wording = wordings[i];
    wording.meant = wordings[wording.meant].meant;
    for (size_t w = 0; w < wording.words.size() && wording.words.size() <= kMostWords && wording.meant == i; ++w) {
      std::vector<size_t>& others = rivals[digest_without(wording.words, w)];
      const std::string& word = wording.words[w];
      for (const size_t other : others) {
        const Wording& rival = wordings[other];
        // A word that other instructions use is a word.
        if (rival.meant != other || wordings_with[word] > 1) continue;
        if (!is_slip(word, rival.words[w], 3 * wording.episodes->size() <= rival.episodes->size())) continue;
        wording.meant = other;
        break;
      }
      if (others.size() < kRivalsToTry) others.push_back(i);
    }
  }
}

}  // namespace

std::map<int64_t, std::string> report_task_slips(const TaskUses& uses, Findings& findings) {
  std::vector<Wording> wordings;
  for (const auto& [text, episodes] : uses) {
    Wording wording{&text, &episodes, std::ranges::min(episodes), words_of(text)};
    if (!wording.words.empty()) wordings.push_back(std::move(wording));
  }
  std::ranges::sort(wordings, {},
                    [](const Wording& one) { return std::pair(-std::ssize(*one.episodes), one.first_episode); });
  find_meanings(wordings);

  std::map<int64_t, const Wording*> slips;
  for (const Wording& wording : wordings) {
    if (&wordings[wording.meant] == &wording) continue;
    for (const int64_t episode : *wording.episodes) slips[episode] = &wording;
  }
  std::map<int64_t, std::string> corrections;
  for (const auto& [episode, wording] : slips) {
    const Wording& meant = wordings[wording->meant];
    corrections[episode] = *meant.text;
    findings.warn("task-text-slip", {.episode = episode}, "the instruction is '{}', and in {} '{}'",
                  shortened(*wording->text, 100), counted(std::ssize(*meant.episodes), "other episode"),
                  shortened(*meant.text, 100));
  }
  return corrections;
}

}  // namespace robospool::takes
