#include "model/control_rates.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace robospool {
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
    {15, "droid droid_100 droid_101 mimic_play r2d2_faceblur taco_play"},
    {20,
     "austin_buds_dataset austin_sailor_dataset austin_sirius_dataset iamlab_cmu_pickup_insert "
     "maniskill_dataset plex_robosuite stanford_kuka_multimodal_dataset utaustin_mutex viola"},
    // LIBERO's simulator. OpenVLA's copy of libero_10 calls itself liber_o10.
    {20, "liber_o10 libero_10 libero_90 libero_goal libero_object libero_spatial"},
    {30, "berkeley_rpt conq_hose_manipulation io_ai_tech qut_dexterous_manipulation toto"},
    {50, "aloha_mobile utokyo_saytap"},
    {66.6, "eth_agent_affordances"},
});

}  // namespace

std::optional<double> control_rate_of(std::string_view dataset_name) {
  const std::string name = replaced(replaced(dataset_name, "_converted_externally_to_rlds", ""), "_no_noops", "");
  for (const Rate& rate : kRates) {
    if (std::ranges::count(split(rate.datasets, ' '), name) > 0) return rate.hertz;
  }
  return std::nullopt;
}

}  // namespace robospool
