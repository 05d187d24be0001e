#include "formats/rlds/known_datasets.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.h"
#include "model/feature_roles.h"

namespace robospool::rlds {
namespace {

struct Rate {
  double hertz;
  std::string_view datasets;
};

// The control frequencies that the Open X-Embodiment collaboration and DROID's authors publish. Datasets whose steps
// are whole motions (tidybot, vima, stanford_mask_vit) have none.
constexpr auto kRates = std::to_array<Rate>({
    {1, "robo_net uiuc_d3field"},
    {2, "ucsd_kitchen_dataset"},
    {3,
     "berkeley_gnm_recon fractal20220817_data nyu_door_opening_surprising_effectiveness nyu_franka_play_dataset "
     "nyu_rot_dataset ucsd_pick_and_place_dataset"},
    {3.75, "dobbe"},
    {5,
     "berkeley_autolab_ur5 berkeley_gnm_cory_hall berkeley_mvp bridge bridge_data_v2 bridge_dataset bridge_orig "
     "bridge_oxe cmu_play_fusion dlr_edan_shared_control robo_set roboset stanford_robocook"},
    {10,
     "bc_z berkeley_cable_routing berkeley_fanuc_manipulation berkeley_gnm_sac_son "
     "cmu_franka_exploration_dataset cmu_playing_with_food cmu_stretch columbia_cairlab_pusht_real "
     "dlr_sara_grid_clamp dlr_sara_pour fmb fmb_dataset furniture_bench_dataset imperialcollege_sawyer_wrist_cam "
     "jaco_play "
     "kaist_nonprehensile kuka language_table rh20t robot_vqa roboturk spoc stanford_hydra_dataset tokyo_u_lsmo "
     "usc_cloth_sim utokyo_pr2_opening_fridge utokyo_pr2_tabletop_manipulation utokyo_xarm_bimanual "
     "utokyo_xarm_pick_and_place"},
    {12.5, "asu_table_top"},
    {15, "droid droid_100 droid_101 droid_wipe mimic_play r2d2_faceblur taco_play"},
    {20,
     "austin_buds_dataset austin_sailor_dataset austin_sirius_dataset iamlab_cmu_pickup_insert "
     "maniskill_dataset plex_robosuite stanford_kuka_multimodal_dataset utaustin_mutex viola"},
    // LIBERO's simulator. OpenVLA's copy of libero_10 calls itself liber_o10.
    {20, "liber_o10 libero_10 libero_90 libero_goal libero_object libero_spatial"},
    {30, "berkeley_rpt conq_hose_manipulation io_ai_tech qut_dexterous_manipulation toto"},
    {50, "aloha_mobile utokyo_saytap"},
    {66.6, "eth_agent_affordances"},
});

struct KnownRoles {
  std::string_view datasets;
  std::string_view feature;
  std::vector<RoleRun> runs;
};

/// From the datasets' own descriptions and from how Octo and OpenVLA read them. A rotation is only named where it is in
/// radians: a controller's normalised input cannot be composed as one.
const std::vector<KnownRoles>& known_roles() {
  using enum Role;
  static const std::vector<KnownRoles> table = {
      {"austin_buds_dataset austin_sailor_dataset austin_sirius_dataset bridge_data_v2 bridge_dataset bridge_orig "
       "liber_o10 libero_10 libero_90 libero_goal libero_object libero_spatial stanford_hydra_dataset utaustin_mutex",
       "action",
       {{Delta, 0, 6}, {Target, 6, 7}}},
      {"berkeley_fanuc_manipulation", "action", {{Delta}}},
      {"iamlab_cmu_pickup_insert", "action", {{Target}}},
      {"ucsd_kitchen_dataset", "action", {{Target, 0, 7}, {Outcome, 7, 8}}},
      {"nyu_franka_play_dataset", "action", {{Velocity, 0, 7}, {Delta, 7, 13}, {Target, 13, 14}, {Outcome, 14, 15}}},
      {"cmu_stretch", "action", {{Target, 6, 7}, {Outcome, 7, 8}}},
      {"taco_play", "action.actions", {{Target}}},
      {"taco_play", "action.rel_actions_world", {{Delta, 0, 6}, {Target, 6, 7}}},
      {"taco_play", "action.rel_actions_gripper", {{Delta, 0, 6}, {Target, 6, 7}}},
      {"bc_z", "action.future.target_close", {{Target}}},

      // Despite their names, these are poses in one dataset and velocities in another.
      {"toto", "action.world_vector", {{Target}}},
      {"toto", "action.rotation_delta", {{Target}}},
      {"berkeley_cable_routing", "action.world_vector", {{Velocity}}},
      {"berkeley_cable_routing", "action.rotation_delta", {{Velocity}}},
      {"berkeley_autolab_ur5 fractal20220817_data", "action.rotation_delta", {{Delta, 0, 3, Rotation::Rpy}}},
      {"fractal20220817_data kuka", "action.base_displacement_vertical_rotation", {{Delta}}},

      {"bridge bridge_oxe toto", "action.open_gripper", {{Target}}},
      {"roboturk viola", "action.gripper_closedness_action", {{Target}}},
      // 1 closes, -1 opens and 0 holds.
      {"berkeley_autolab_ur5 fractal20220817_data jaco_play kuka nyu_door_opening_surprising_effectiveness",
       "action.gripper_closedness_action",
       {{Delta}}},
      // One of three modes is 1: terminate, move the arm, or move the base.
      {"fractal20220817_data jaco_play kuka", "action.terminate_episode", {{Outcome, 0, 1}, {Target, 1, 3}}},
  };
  return table;
}

/// The tables leave out the suffixes that some releases add.
bool is_listed(std::string_view dataset_name, std::string_view datasets) {
  const std::string name = replaced(replaced(dataset_name, "_converted_externally_to_rlds", ""), "_no_noops", "");
  return std::ranges::count(split(datasets, ' '), name) > 0;
}

}  // namespace

std::optional<double> control_rate_of(std::string_view dataset_name) {
  for (const Rate& rate : kRates) {
    if (is_listed(dataset_name, rate.datasets)) return rate.hertz;
  }
  return std::nullopt;
}

void declare_known_roles(std::string_view dataset_name, Schema& schema) {
  for (const KnownRoles& known : known_roles()) {
    const auto position = schema.find(known.feature, Scope::Step);
    if (!position || !is_listed(dataset_name, known.datasets)) continue;
    // A feature of another width than the published one is another feature.
    Feature& feature = schema.features[*position];
    const int64_t width = known.runs.back().end;
    if (!feature.is_dense_numbers() || (width > 0 && value_count(feature.shape) != width)) continue;
    for (const RoleRun& run : known.runs) try_declare_role(feature, run);
  }
}

}  // namespace robospool::rlds
